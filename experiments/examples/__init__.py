"""Three examples of gradients through the library, each measured on unseen people."""
