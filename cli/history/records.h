/* The commands of sacctmgr that concern the history. */
#pragma once

#include "cli/control/sacctmgr/sacctmgr.h"

entity_action list_events, list_reservations, modify_jobs;
verb_action archive_history, roll_up;
