// A name service with one user and one group. It lies outside the jail, as a directory's socket does.
#include <grp.h>
#include <nss.h>
#include <pwd.h>

enum nss_status _nss_directory_getpwuid_r(uid_t id, struct passwd *found, char *, size_t, int *) {
    *found = (struct passwd){"remote", "hash", 70001, 70002, "Rémy", "/home/remote", "/bin/sh"};
    return id == found->pw_uid ? NSS_STATUS_SUCCESS : NSS_STATUS_NOTFOUND;
}

enum nss_status _nss_directory_getgrgid_r(gid_t id, struct group *found, char *, size_t, int *) {
    static char *members[] = {"colleague", "remote", 0};
    *found = (struct group){"staff2", "hash", 70002, members};
    return id == found->gr_gid ? NSS_STATUS_SUCCESS : NSS_STATUS_NOTFOUND;
}
