"""The experiments of Hüsken et al., and those that go beyond them."""
