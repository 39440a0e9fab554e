"""The beliefs, the network and the weights of `strong`, which `training/` shares."""
