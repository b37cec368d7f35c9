"""Files, sockets, processes and output. Nothing here knows of a job."""
