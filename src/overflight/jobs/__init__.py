"""Long work: batches that resume, live feeds, the server's queue, a cluster."""
