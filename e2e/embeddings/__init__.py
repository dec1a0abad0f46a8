"""Search by meaning and reranking, against real models."""
