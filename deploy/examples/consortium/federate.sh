#!/bin/sh
# Makes one queue of the four clusters, once they are linked. Run it on any of them.
set -eu
sacctmgr -i add federation consortium clusters=biocomputo,cecc,fisica,qteorica
sacctmgr -i modify cluster fisica,qteorica set features=gpu
sacctmgr -i modify cluster cecc set features=highmem
