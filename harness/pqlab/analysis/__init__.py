"""Judges stored results: claims, baselines, drift, studies and policy. It measures nothing."""
