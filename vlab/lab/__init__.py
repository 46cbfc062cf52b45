"""The SimPy lab, which moves squads of rats through a protocol and writes down each trial."""
