*** Settings ***
Documentation       Every library and algorithm side by side, with what they replace.
...
...                 An operation is bytes in, bytes out, key import included. Each executable is checked against
...                 known answers before it is timed, and a gap in a library's coverage is a skip. The builds of a
...                 family, and the classical algorithms that it replaces, are measured in alternation.

Library             pqlab.keywords

Test Template       Measure Family
Test Tags           micro


*** Variables ***
${BUILDS}           all
${PRECISION}        1%
${TIME_LIMIT}       5s


*** Test Cases ***    ALGORITHMS
Key Encapsulation     ML-KEM, Kyber
Signatures            ML-DSA, Dilithium, Falcon
Hybrid Key Exchange   hybrid
Firmware Signatures   LMS-SHA256-H20-W4, XMSS-SHA2_20_256, SLH-DSA-SHA2-128f
Classical             classical
Tunnel Cipher         AES, ChaCha20


*** Keywords ***
Measure Family
    [Documentation]    One row of the table above. The default builds stand in if none of the builds has the row.
    [Arguments]    ${algorithms}
    ${having} =    Get Builds That Have    ${algorithms}    builds=${BUILDS}
    Measure Algorithms    ${algorithms}    builds=${having}
    ...    precision=${PRECISION}    time_limit=${TIME_LIMIT}
