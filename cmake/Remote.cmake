# What Remote needs.
