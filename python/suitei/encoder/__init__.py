"""What the core calls to fetch and run a pretrained encoder. Use it through `CRF(encoder=...)`."""
