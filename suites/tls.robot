*** Settings ***
Documentation       What post-quantum costs a TLS 1.3 server: classical, hybrid and fully post-quantum handshakes.
...
...                 The client verifies a chain of root, intermediate and leaf. Every handshake is held to the
...                 group and signature that were asked for, and each library also shakes hands with another.
...                 Costs are measured through memory. The last two tests use a link: the guest's, which can
...                 delay packets on any machine, and that of `--testbed`.

Library             pqlab.keywords

Test Tags           tls


*** Variables ***
${BUILDS}           openssl, aws-lc, wolfssl
${GROUPS}           X25519, X25519MLKEM768
${CERTIFICATES}     ${EMPTY}
${TIME_LIMIT}       3s
${DELAY}            50ms
${DELAY_TESTBED}    guest


*** Test Cases ***
Full Handshakes
    [Documentation]    With no CERTIFICATES: ECDSA-P256 for every group, and ML-DSA-65 for the post-quantum ones.
    [Tags]    estimate:2min
    Measure Cost    full

Resumed Handshakes
    [Documentation]    A ticket takes the place of the certificates, but the key exchange stays.
    [Tags]    estimate:1min
    Measure Cost    resumed

Mutual Handshakes
    [Documentation]    The client has a chain too, and the server verifies it.
    [Tags]    estimate:3min
    Measure Cost    mutual

Time To The First Byte
    [Documentation]    A chain that overflows TCP's first window costs a round trip.
    [Tags]    tunnel    estimate:2min
    Measure TLS Handshakes    ${GROUPS}    certificates=${CERTIFICATES}    delay=${DELAY}
    ...    testbeds=${DELAY_TESTBED}

Capacity Of One Core
    [Documentation]    The offered rate rises until the server's core, or the client, is the limit.
    [Tags]    tunnel    estimate:1min
    Measure TLS Handshakes    ${GROUPS}    certificates=${CERTIFICATES}    measure=capacity


*** Keywords ***
Measure Cost
    [Documentation]    The builds take turns.
    [Arguments]    ${handshake}
    Measure TLS Handshakes    ${GROUPS}    certificates=${CERTIFICATES}    builds=${BUILDS}
    ...    handshakes=${handshake}    time_limit=${TIME_LIMIT}
