"""The experiments of Wallhoff and Rigoll, and those that go beyond them."""
