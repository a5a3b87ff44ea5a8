"""Data quality: profiling, measuring, assessing, acting, and exchanging all that as DQME."""
