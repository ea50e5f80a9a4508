"""Reading photos, folders and data sets, and the file format."""
