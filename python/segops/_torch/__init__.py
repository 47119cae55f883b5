"""PyTorch. `routes` sends each call to the dispatcher's `ops`, or round it to `eager`."""
