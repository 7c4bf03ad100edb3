#include "cli/site/host.h"

#include "broker/keys/bearings.h"
#include "broker/runtime/install.h"
#include "broker/runtime/places.h"
#include "schemas/base/text.h"
#include "schemas/settings/addresses.h"
#include "schemas/wire/wire.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <netdb.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#define SERVICE(name, program, home)            \
    {                                           \
        name, program, home, home HOME_PASSPORT \
    }

const struct service_row services[SERVICE_COUNT] = {
    [SERVICE_CONTROLLER] = SERVICE("sluicectld", PATH_CONTROLLER, SITE_CONTROLLER_HOME),
    [SERVICE_BROKER] = SERVICE("sluice-broker", PATH_BROKER, SITE_BROKER_HOME),
    [SERVICE_NODE] = SERVICE("sluiced", PATH_NODE_DAEMON, SITE_NODE_HOME),
};

int host_check_root(struct error *error)
{
    if (geteuid() == 0)
        return 0;
    return fail(error, ERROR_CODE_DENIED,
                "only root sets up a host; for a cluster of your own, run sluice up");
}

const char *host_own_name(struct arena *arena)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name - 1);
    return arena_strndup(arena, name, strcspn(name, "."));
}

static const char *as_number(const struct sockaddr *address, struct arena *arena)
{
    char text[NI_MAXHOST] = "";
    socklen_t size =
        address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    getnameinfo(address, size, text, sizeof text, NULL, 0, NI_NUMERICHOST);
    return arena_strdup(arena, text);
}

static bool is_public(const struct sockaddr *address, int family)
{
    if (!address || address->sa_family != family)
        return false;
    const void *either = address;
    if (family == AF_INET)
        return ntohl(((const struct sockaddr_in *)either)->sin_addr.s_addr) >> 24 != IN_LOOPBACKNET;
    const struct in6_addr *number = &((const struct sockaddr_in6 *)either)->sin6_addr;
    return !IN6_IS_ADDR_LOOPBACK(number) && !IN6_IS_ADDR_LINKLOCAL(number);
}

static void release_addresses(struct addrinfo **list)
{
    if (*list)
        freeaddrinfo(*list);
}

const char *host_own_address(struct arena *arena)
{
    static const int families[] = { AF_INET, AF_INET6 };
    char name[HOST_NAME_MAX + 1] = "";
    OWNED(release_addresses) struct addrinfo *named = NULL;
    struct ifaddrs *interfaces = NULL;
    const char *found = NULL;
    gethostname(name, sizeof name - 1);
    if (getaddrinfo(name, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &named) != 0)
        named = NULL;
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (const struct addrinfo *each = named; each; each = each->ai_next)
            if (is_public(each->ai_addr, families[i]))
                return as_number(each->ai_addr, arena);
    getifaddrs(&interfaces);
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (const struct ifaddrs *each = interfaces; each && !found; each = each->ifa_next)
            if ((each->ifa_flags & IFF_UP) && is_public(each->ifa_addr, families[i]))
                found = as_number(each->ifa_addr, arena);
    freeifaddrs(interfaces);
    return found ? found : "127.0.0.1";
}

/* To connect a datagram socket only chooses the route. */
const char *host_address_towards(const char *endpoint, struct arena *arena, struct error *error)
{
    uint32_t port;
    const char *address = endpoint_address(arena, endpoint, &port);
    struct addrinfo hints = { .ai_socktype = SOCK_DGRAM,
                              .ai_family = strchr(address, ':') ? AF_INET6 : AF_INET };
    OWNED(release_addresses) struct addrinfo *found = NULL;
    int failure = getaddrinfo(address, arena_printf(arena, "%u", port), &hints, &found);
    if (failure) {
        error_set(error, ERROR_CODE_UNREACHABLE, "cannot find the controller %s: %s", address,
                  gai_strerror(failure));
        return NULL;
    }
    struct sockaddr_storage own = { 0 };
    OWNED(close_fd) int fd = socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, found->ai_addr, found->ai_addrlen) < 0 ||
        getsockname(fd, (struct sockaddr *)&own, &(socklen_t){ sizeof own }) < 0) {
        error_set_errno(error, "cannot reach the controller at %s", address);
        return NULL;
    }
    return as_number((struct sockaddr *)&own, arena);
}

bool host_has(enum service service)
{
    return access(services[service].passport, F_OK) == 0;
}

int host_check_user(const char *slurm_user, struct error *error)
{
    if (getpwnam(slurm_user))
        return 0;
    return fail(error, ERROR_CODE_USER,
                "the controller runs as SlurmUser, and this host knows no %.100s; make one with "
                "useradd --system %.100s, or change that setting",
                slurm_user, slurm_user);
}

const char *host_service_user(void)
{
    return getpwnam(SITE_USER) ? SITE_USER : "root";
}

int host_make_folder(const char *path, struct error *error)
{
    if (mkdir(path, 0755) == 0 ? chmod(path, 0755) < 0 : errno != EEXIST)
        return fail_errno(error, "cannot make the folder %s", path);
    return 0;
}

static int make_home(enum service service, const char *owner, struct error *error)
{
    const char *home = services[service].home;
    if (host_check_user(owner, error) < 0 || host_make_folder(SITE_STATE, error) < 0)
        return -1;
    const struct passwd *user = getpwnam(owner);
    if (!user || (mkdir(home, 0700) < 0 && errno != EEXIST) ||
        lchown(home, user->pw_uid, user->pw_gid) < 0)
        return fail_errno(error, "cannot make the folder %s", home);
    return 0;
}

/* A host has one door, so a node's daemon and the broker take each other's place. */
int host_set_up_door(struct passport *passport, const struct host *self, const struct host *hosts,
                     size_t count, struct error *error)
{
    SCOPED_ARENA(arena);
    enum service service = self->node ? SERVICE_NODE : SERVICE_BROKER;
    struct passport door = *passport;
    door.name = self->name;
    door.door = SITE_DOOR;
    door.path = services[service].passport;
    passport_take_bearings(&door, self, hosts, count, &arena);
    if (make_home(service, self->node ? "root" : host_service_user(), error) < 0 ||
        passport_keep(&door, error) < 0)
        return -1;
    unlink(services[self->node ? SERVICE_BROKER : SERVICE_NODE].passport);
    return 0;
}

int host_set_up_controller(struct passport *passport, const struct settings_version *version,
                           const char *slurm_user, struct error *error)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(copy);
    const struct directory *roster = version->roster;
    struct passport own = *passport;
    own.path = services[SERVICE_CONTROLLER].passport;
    for (const struct host *host = roster->hosts; host < roster->hosts + roster->hosts_count;
         host++) {
        if (bytes_equal(host->key, bytes_of(own.public_key, KEY_SIZE))) {
            own.name = host->name;
            passport_take_bearings(&own, host, NULL, 0, &arena);
        }
    }
    wire_encode(&settings_version_type, version, &copy);
    if (make_home(SERVICE_CONTROLLER, slurm_user, error) < 0 ||
        home_file_keep(SITE_CONTROLLER_HOME HOME_SETTINGS, buffer_bytes(&copy), error) < 0)
        return -1;
    return passport_keep(&own, error);
}
