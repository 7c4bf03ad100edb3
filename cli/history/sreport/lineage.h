/* Where the owner of some use stands among the accounts and wckeys. */
#pragma once

#include "cli/history/sreport/sreport.h"

/* NULL above root. An account that is gone, or hidden, stands beneath root. */
const char *account_above(const struct report *report, const char *account);
/* The nearest that Accounts= names, from this one up; or NULL. */
const char *account_named_over(const struct report *report, const char *account);

/* The row with only its user, account and wckey as keys, spelled as reports show them. */
struct use_row owner_of(const struct report *report, const struct use_row *row);
/* By Users= and WCKeys=. */
bool owner_is_wanted(const struct report *report, const struct use_row *owner);
