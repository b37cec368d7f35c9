"""Looking inside a running node: `sortie stacks`, `top` and `exec`, and what the node has used."""
