"""Find out in minutes, with no network, whether a long run will work on this machine's GPU and how long it will take.

Without a GPU, the same steps run on the CPU with a tiny model, which checks only the installation.
"""
