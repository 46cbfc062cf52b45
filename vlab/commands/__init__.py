"""The Python API: one function for each command. The command line and the web page call these."""
