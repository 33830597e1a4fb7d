"""Runs Seldonian Studio and its peers side by side: python -m benchmarks.peers --help"""
