"""attachd on PostgreSQL and S3, on several nodes, and under faults."""
