/* What systemd and logrotate expect of a daemon. */
#pragma once

#include <ev.h>

/* Reports readiness once the loop first runs, and reopens the log on SIGUSR2 and SIGHUP. */
void service_attend(struct ev_loop *loop);

/* Tells systemd, if that started us. No child is left a way to speak for us. */
void service_report_ready(void);
