// The decoders on the host.
