"""What each command gives back, in a module of the command's name."""
