"""`midden study` and `midden report`: from one YAML file to a paper's figures."""
