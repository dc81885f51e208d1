"""The kinds of distribution, one file each, with their basis, their start and their loss."""
