"""Studies: their config, the jobs that they expand to, and the execution of each job."""
