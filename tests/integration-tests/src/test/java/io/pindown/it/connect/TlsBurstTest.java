package io.pindown.it.connect;

import static io.pindown.testsupport.Certificates.context;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.ConnectOptions;
import io.pindown.ListenOptions;
import io.pindown.WorkQueue;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SNIMatcher;
import javax.net.ssl.SNIServerName;
import javax.net.ssl.StandardConstants;
import org.junit.jupiter.api.Test;

/** More TLS handshakes at once than the processors can compute within one timeout. */
class TlsBurstTest extends OnDevice {
  /** Makes each handshake as costly for the server as on a machine that is overloaded. */
  private static final SNIMatcher SLOW =
      new SNIMatcher(StandardConstants.SNI_HOST_NAME) {
        @Override
        public boolean matches(SNIServerName name) {
          LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(150));
          return true;
        }
      };

  TlsBurstTest() {
    super(TCP);
  }

  @Test
  void aBurstIsServedInTurnAndDoesNotTimeOutTogether() {
    int clients = 200;
    ListenOptions slow =
        ListenOptions.defaults()
            .withTls(context("server", "client"), tls -> tls.setSNIMatchers(List.of(SLOW)));
    ConnectOptions named =
        ConnectOptions.defaults()
            .withTls(
                context("client", "server"),
                tls -> tls.setServerNames(List.of(new SNIHostName("server"))));
    InetSocketAddress address = server.listen(LOOPBACK, slow).address();
    WorkQueue callers = client.newWorkQueue();
    for (int index = 0; index < clients; index++) {
      callers.newConnection().startConnect(address, Duration.ofMinutes(5), named);
    }

    assertThat(take(callers, clients)).extracting(Done::failure).containsOnlyNulls();
  }
}
