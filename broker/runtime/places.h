/* Where a site keeps things. sluice init and sluice join fill these places, and a daemon without
 * arguments starts from them. */
#pragma once

#define SITE_SETTINGS "/etc/sluice"
#define SITE_CONF SITE_SETTINGS "/slurm.conf"

/* Each daemon has a folder, and runs as the owner of that. */
#define SITE_STATE "/var/lib/sluice"
#define SITE_CONTROLLER_HOME SITE_STATE "/controller"
#define SITE_BROKER_HOME SITE_STATE "/door"
#define SITE_NODE_HOME SITE_STATE "/node"
#define HOME_PASSPORT "/passport"
#define HOME_SETTINGS "/settings" /* a controller's copy of what is in force, with the roster */
#define SITE_STORE SITE_CONTROLLER_HOME "/store"

#define SITE_SPOOL "/var/spool/sluice"
#define SITE_LOGS "/var/log/sluice" /* of daemons that init or join started without systemd */

#define SITE_DOORS "/run/sluice" /* also has PROGRAM.pid */
#define SITE_DOOR SITE_DOORS "/broker.sock"

#define SITE_USER "sluice"

/* Of a user's machine, beneath $XDG_CONFIG_HOME or ~/.config. */
#define USER_PASSPORT "sluice/passport"
