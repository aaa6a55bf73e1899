"""Samples, times and fields as users hand them over and get them back: arrays, DataFrames and Datasets."""
