# Fuzz targets for everything that Tandem parses.
