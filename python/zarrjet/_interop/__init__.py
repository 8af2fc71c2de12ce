"""Other packages' arrays, data types, devices and streams, in the extension's terms."""
