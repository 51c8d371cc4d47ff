"""Recognition of recordings, and the combination of recognisers."""
