"""Repairs: undersampling, reweighing, and the record of what they did."""
