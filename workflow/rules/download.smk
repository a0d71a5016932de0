# Local, since a cluster's nodes often have no network.
step_rule("download", "A file or folder of the catalog, verified by its checksum.", priority=90, local=True)
