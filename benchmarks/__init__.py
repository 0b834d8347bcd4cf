"""Speed, memory and accuracy, beside the peers. See README.md in this folder."""
