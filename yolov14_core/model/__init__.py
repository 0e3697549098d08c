"""The network in PyTorch, and the files that hold its weights. Importing a module from here imports torch."""
