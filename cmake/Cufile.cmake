# What Cufile needs.
