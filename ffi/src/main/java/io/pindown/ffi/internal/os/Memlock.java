package io.pindown.ffi.internal.os;

import io.pindown.spi.Sizes;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * The process's locked-memory limit, against which the kernel charges pins.
 *
 * @param soft the limit in bytes; {@code Long.MAX_VALUE} stands for none
 * @param hard how far the process may raise it
 * @param exempt whether CAP_IPC_LOCK lifts the limit
 * @param pinned the bytes that the process has pinned ({@code VmPin}); io_uring's pins count only
 *     where the process is not exempt
 */
public record Memlock(long soft, long hard, boolean exempt, long pinned) {
  /** How to lift the limit, by where the process is started. */
  public static final List<Remedy> REMEDIES =
      List.of(
          new Remedy(
              "shell",
              "run 'ulimit -l unlimited' first; if that is refused, add '* - memlock unlimited' to"
                  + " /etc/security/limits.conf and log in again"),
          new Remedy("systemd", "set LimitMEMLOCK=infinity in the unit's [Service] section"),
          new Remedy("Docker", "pass --ulimit memlock=-1:-1"),
          new Remedy(
              "Kubernetes",
              "set LimitMEMLOCK=infinity for the node's container runtime, or add IPC_LOCK to"
                  + " securityContext.capabilities of a container that runs as root"));

  private static final Pattern LIMIT = Pattern.compile("Max locked memory +(\\w+) +(\\w+)");
  private static final int CAP_IPC_LOCK = 14;

  /** Looks at the process. It calls no native function, and finds no limit off Linux. */
  public static Memlock current() {
    return parse(
        Proc.lines("/proc/self/limits"),
        Proc.lines("/proc/self/status"),
        Proc.lines("/proc/self/uid_map"));
  }

  static Memlock parse(List<String> limits, List<String> status, List<String> uidMap) {
    Matcher limit = LIMIT.matcher(String.join("\n", limits));
    boolean found = limit.find();
    long soft = Proc.amount(found ? limit.group(1) : "").orElse(Long.MAX_VALUE);
    long hard = Proc.amount(found ? limit.group(2) : "").orElse(Long.MAX_VALUE);
    long capabilities = Long.parseUnsignedLong(Proc.field(status, "CapEff").orElse("0"), 16);
    // The root of a rootless container shows every capability, but they do not count for pins.
    boolean hostUsers = uidMap.isEmpty() || uidMap.getFirst().endsWith(" 4294967295");
    boolean exempt = hostUsers && (capabilities & (1L << CAP_IPC_LOCK)) != 0;
    return new Memlock(soft, hard, exempt, Proc.amount(status, "VmPin").orElse(0));
  }

  /** Returns whether the kernel holds this process to a limit. */
  public boolean applies() {
    return !exempt && soft != Long.MAX_VALUE;
  }

  /** Returns how many more bytes may be pinned at most; {@code Long.MAX_VALUE} for no limit. */
  public long headroom() {
    return applies() ? Math.max(0, soft - pinned) : Long.MAX_VALUE;
  }

  /** Returns all remedies as text for an error message. */
  public String advice() {
    String most = hard == Long.MAX_VALUE ? "unlimited" : Sizes.format(hard);
    String room = hard > soft ? " (the hard limit is " + most + ")" : "";
    return "Register less at a time, or raise the limit" + room + "." + remedyLines();
  }

  /** Returns the remedies for the end of a message, each on a new line. */
  public static String remedyLines() {
    return REMEDIES.stream()
        .map(it -> "\n  " + it.where + ": " + it.how)
        .collect(Collectors.joining());
  }

  /** One way to lift the limit: in a shell, systemd, Docker or Kubernetes. */
  public record Remedy(String where, String how) {}
}
