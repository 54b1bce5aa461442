"""The stages of a run that search: supernets and their trials, successive halving, and the trade-off curve."""
