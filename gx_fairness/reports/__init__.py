"""The AI Act report: from run records to one masked content model, and from that to files."""
