"""Making an experiment folder, and looking after one."""
