/* Where Sluice's own files are. The build folder and an install have the same layout, and either
 * may be moved, so paths start from the running program. */
#pragma once

#define PATH_SLUICE "bin/sluice"
#define PATH_CONTROLLER "sbin/sluicectld"
#define PATH_BROKER "sbin/sluice-broker"
#define PATH_NODE_DAEMON "sbin/sluiced"
#define PATH_SUPERVISOR "libexec/sluice/sluice-step"
#define PATH_SITE_RUNNER "libexec/sluice/sluice-site"
#define PATH_STORE_TOOL "libexec/sluice/sluice-store"
#define PATH_LOOKUP "libexec/sluice/sluice-lookup"
#define PATH_ENVOY "libexec/sluice/sluice-envoy"
#define PATH_PROBE "libexec/sluice/sluice-probe"
#define PATH_PMIX_HELPER "libexec/sluice/sluice-pmix"
#define PATH_SESSION_KEEPER "libexec/sluice/sluice-session"
#define PATH_SIMULATOR "libexec/sluice/sluice-sim"
#define PATH_STUDY "libexec/sluice/sluice-study"
#define PATH_POLICY_HELPER "libexec/sluice/sluice-policy"
#define PATH_PLUGIN_HELPER "libexec/sluice/sluice-plugins"
#define PATH_PLUGINS "lib/sluice"
#define PATH_WEB "libexec/sluice/sluice-web"
#define PATH_TOP "libexec/sluice/sluice-top"
#define PATH_SLURM_COMMANDS "libexec/sluice/slurm"

/* The absolute form of one of those, for free(). */
char *install_path(const char *relative);

extern const char sluice_version[];
