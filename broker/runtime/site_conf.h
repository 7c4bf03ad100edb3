/* For the commands that read slurm.conf themselves. */
#pragma once

/* $SLURM_CONF, else the first that exists of Sluice's place for it and Slurm's; or NULL. */
const char *site_conf_find(void);
