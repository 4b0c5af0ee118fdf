"""The first study's figures and tables. The modules here are what its four packages share."""
