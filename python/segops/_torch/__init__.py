"""PyTorch: `eager` calls the extension, `ops` registers with the dispatcher, `routes` chooses."""
