"""One module for each wire format, which writes requests and reads replies. Each is imported on first use."""
