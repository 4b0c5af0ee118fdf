"""Running on a cluster: the site's settings, each job's resources, and ``icldyn check``. See docs/clusters.md."""
