/* Why nobody is in control, in words for whoever ran a command. */
#include "controller/replica/pair.h"

static void describe_witness(const struct replica *replica, struct buffer *out)
{
    const struct reign *reign = store_reign(replica->store);
    if (!reign->epoch)
        buffer_add_text(out, "its own store is new");
    else if (!reign->witness)
        buffer_add_text(out, "there is no witness");
    else if (!hears_witness(replica, BEATS_UNTIL_LOST))
        buffer_printf(out, "the witness %s is missing", reign->witness);
    else if (replica->testimony.term != reign->term)
        buffer_printf(out, "the witness %s has no record of this store", reign->witness);
    else if (replica->led_epoch)
        buffer_printf(out, "the witness %s cannot write its record", reign->witness);
    else if (store_trouble(replica->store))
        buffer_add_text(out, "its own store takes no changes");
    else if (!witness_vouches(replica, reign->store))
        buffer_printf(out, "the witness %s knows that its own store is behind", reign->witness);
    else
        buffer_printf(out, "the witness %s does not agree that it should", reign->witness);
}

void trouble_describe(const struct replica *replica, struct buffer *out)
{
    bool is_stuck = replica->led_epoch
                        ? !replica->leader.confirmed && replica->leader.beats >= BEATS_UNTIL_LOST
                        : replica->follower.leaderless >= BEATS_UNTIL_UNCONFIRMED;
    if (!is_stuck)
        return;
    const struct replica_beat *other = other_if_heard(replica, BEATS_UNTIL_LOST);
    const char *state = !other ? "is missing" : other->failing ? "cannot write" : "cannot help";
    const char *own_role = replica->is_primary ? "primary" : "standby";
    const char *other_role = replica->is_primary ? "standby" : "primary";
    buffer_printf(out, "the %s cannot safely serve: the %s (%s) %s, and ", own_role, other_role,
                  replica->other_name, replica->mismatch ? replica->mismatch : state);
    describe_witness(replica, out);
    buffer_printf(out,
                  ". Bring one back, or if the %s is surely not serving, run "
                  "`scontrol takeover %d force`",
                  other_role, !replica->is_primary);
}
