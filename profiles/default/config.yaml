# A job's path holds a hash of all that it depends on, so a job runs only when its folder is missing.
rerun-triggers: [mtime]
# Folders appear whole or not at all, and synmt takes a lock that ends with its process.
nolock: true
ignore-incomplete: true
drop-metadata: true
# In a process of its own, the last rule would read params.yaml again, and it may have changed.
force-use-threads: true
show-failed-logs: true
scheduler: greedy
quiet: [host, reason]
